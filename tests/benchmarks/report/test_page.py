import pytest
from markdown_it import MarkdownIt
from PIL import Image

from dialogym.agents.coffee.simple_rules import LastOrder
from dialogym.benchmarks.report import write_report
from dialogym.benchmarks.run.leaderboard import bench
from dialogym.benchmarks.run.specs import from_class
from dialogym.benchmarks.tracks.loading import make_track

SCRIPT = "<script>document.title='run'</script>"
NAMES = [SCRIPT, "=1+1", "$\\frac$ | *抹茶* [a](b)", "_" + "long" * 30]
TRACK = '../"><img src=x>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory, invented):
    menu = {"drink": [SCRIPT, "=1+1"]}
    targets = [{"usual": {"drink": drink}, "loyalty": 1.0} for drink in menu["drink"]]
    population = {"type": "listed", "sources": targets, "targets": targets}
    content = {"name": TRACK, "game": "coffee", "menu": menu, "population": population}
    track = make_track({**content, "budgets": {"learning": 3}})
    runs = bench([track], [from_class(LastOrder, name) for name in NAMES], seeds=2).runs
    scores = {"frozen": 1, "specialist": 1.2} | {f"method-{n}": 1 + n / 99 for n in range(18)}
    for name, score in scores.items():
        runs += invented(name, [score, score + 0.02], "negotiation-a", learning=25, test=5)
    return write_report(runs, tmp_path_factory.mktemp("report") / "out").parent


@pytest.mark.parametrize("width", [1500, 390])
def test_the_page_stands_alone_fits_the_window_and_keeps_names_as_text(
    browser, folder, tmp_path, width
):
    alone = tmp_path / "report.html"
    alone.write_bytes((folder / "report.html").read_bytes())
    # Without the page's own policy, whatever it tried to load or to run would show.
    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True, offline=True)
    page.set_default_timeout(120_000)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(alone.as_uri())
    page.get_by_text("Every paired difference").last.click()
    assert page.locator("details[open] tbody tr").count() == 20
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")

    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert not complaints
    assert page.evaluate("[...document.images].filter(one => one.naturalWidth).length") == 6
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (page.title(), page.locator("script").count()) == ("dialogym report", 0)
    assert set(NAMES) < set(page.locator("td").all_text_contents())
    assert page.locator("dd", has_text=SCRIPT).count() > 0
    page.locator("nav").get_by_text(TRACK).click()
    assert page.locator(":target h2").inner_text().startswith(TRACK)
    table = page.locator("#negotiation-a .scroll").first
    table.evaluate("one => one.scrollLeft = 9999")
    assert 0 <= table.locator("td").first.bounding_box()["x"] < width / 2
    assert page.locator("#negotiation-a .more").first.is_visible() == (width < 500)
    legends = page.locator("#negotiation-a .tiles svg:last-child:visible")
    assert legends.count() == (12 if width < 500 else 0)
    assert all(
        box["x"] + box["width"] <= width for box in (o.bounding_box() for o in legends.all())
    )
    page.close()


def test_no_cell_of_a_csv_file_is_a_formula(folder, sheet):
    for path in (folder / "tables").glob("*.csv"):
        cells = [cell for row in sheet(folder, path.stem) for cell in row.values()]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    assert {"'=1+1", SCRIPT} < {row["method"] for row in sheet(folder, "scores")}
    assert any("=1+1" in row["words"] for row in sheet(folder, "transcripts"))
    assert min(float(row["difference"]) for row in sheet(folder, "differences")) < 0


def test_names_stay_text_in_the_markdown(folder):
    text = (folder / "report.md").read_text(encoding="utf-8")
    html = MarkdownIt().enable("table").render(text)
    assert "<script" not in html
    assert html.count("<img") == 6
    assert f">{NAMES[2]}</td>" in html


def test_each_plot_is_a_picture_inside_the_folder(folder):
    assert [path.name for path in folder.parent.iterdir()] == ["out"]
    plots = list((folder / "plots").iterdir())
    assert len(plots) == 6
    for path in plots:
        with Image.open(path) as picture:
            colours = {colour for _, colour in picture.convert("RGB").getcolors(1 << 20)}
        assert (0x00, 0x72, 0xB2) in colours  # The first method's.
