site_name: dialogym
site_description: How quickly does a dialogue agent adapt to a person it has never met?
site_dir: build/site
use_directory_urls: false  # so that the pages also open from disk
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette:
    primary: brown
    accent: deep orange
  features: [navigation.sections, navigation.footer, content.code.copy]

extra_css: [tables.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.links]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false

markdown_extensions:
  - tables
  - toc:
      permalink: true
      toc_depth: 3
  - pymdownx.highlight
  - pymdownx.superfences

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Write a method: methods.md
      - Train an RL policy: training-rl.md
      - Use Stable-Baselines3: sb3.md
      - Score a language model: chat.md
      - Train a language model: training-language-models.md
      - Read results and reports: results.md
      - Check a method: check.md
      - Submit a result: submitting.md
      - Use several cores or a cluster: clusters.md
      - Use a shop's order history: shop.md
      - Serve real customers: serving.md
      - Play, and record people: play.md
      - Export Minari datasets: minari.md
      - Add a game, users or a metric: extending.md
  - Reference:
      - Leaderboard: leaderboard.md
      - Coffee: coffee.md
      - Negotiation: negotiation.md
      - Tangrams: tangrams.md
      - Vector envs and randomness: vector.md
      - Tracks: tracks.md
      - Hard tracks: hard-tracks.md
      - Real people's choices: real-people.md
      - Playing in text: text.md
      - Python API: api.md
      - Glossary: glossary.md
  - Background:
      - Learned methods: learned-methods.md
      - Bayes for coffee: bayes-coffee.md
      - Bayes for negotiation: bayes-negotiation.md
      - PETAL: petal.md
      - Reply ranking: ranking.md
      - Clustered transfer: adaptation.md
      - Speed: speed.md
      - Related benchmarks: related.md
