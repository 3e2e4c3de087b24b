import pytest
from markdown_it import MarkdownIt
from PIL import Image

from dialogym import bench, from_class, make_track, write_report
from dialogym.agents.coffee.simple_rules import LastOrder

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
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")

    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert not complaints
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (page.title(), page.locator("script").count()) == ("dialogym report", 0)
    assert set(NAMES) < set(page.locator("td").all_text_contents())
    assert page.locator("dd", has_text=SCRIPT).count() > 0
    page.locator("nav").get_by_text(TRACK).click()
    assert page.locator(":target h2").inner_text().startswith(TRACK)
    table = page.locator("#negotiation-a .scroll").first
    assert page.locator("#negotiation-a .more").first.is_visible() == (width < 500)
    for distance in (25, 130, 9999) if width < 500 else ():
        table.evaluate(f"table => table.scrollTo({distance}, 0)")
        name, *figures = (cell.bounding_box() for cell in table.locator("th").all())
        edge = name["x"] + name["width"]
        assert 0 <= name["x"] < edge < width / 2
        # No column lies partly under the names, which would hide its minus signs.
        assert not [box for box in figures if box["x"] + 2 < edge < box["x"] + box["width"] - 2]
    assert (table.evaluate("table => table.scrollLeft") > 0) == (width < 500)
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
        assert len(colours) > 100


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_plots_for_a_paper_are_written_beside_the_pictures(invented, tmp_path, suffix, start):
    runs = invented("m", [1, 2], learning=0, test=1)
    write_report(runs, tmp_path, plot_format=suffix)
    assert (tmp_path / "plots" / f"coffee-a-overall.{suffix}").read_bytes().startswith(start)
    write_report(runs, tmp_path)
    assert [path.name for path in (tmp_path / "plots").iterdir()] == ["coffee-a-overall.png"]
