"""The page of `kiln serve`, used in Chromium."""

import contextlib
import io
from urllib.parse import urlencode

import pytest
from harness.page import Api, start_chromium
from harness.programs import REPOSITORY, wait_until
from harness.project import SCRIPTS, mentions
from PIL import Image
from selenium.common import StaleElementReferenceException
from selenium.webdriver import Keys


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, service) -> Api:
        api = Api.of(service)
        self.browser.get(api.address)
        self.wait_for("#build")
        return api

    def go(self, view: str, **parameters) -> None:
        self.browser.execute_script("location.hash = arguments[0]", f"#/{view}?{urlencode(parameters)}")

    def texts(self, selector: str) -> list[str]:
        return self.browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def wait_for(self, selector: str, text: str = "") -> None:
        wait_until(lambda: any(text in found for found in self.texts(selector)))

    def find(self, selector: str):
        self.wait_for(selector)
        return self.browser.find_element("css selector", selector)

    def click(self, selector: str) -> None:
        while True:
            with contextlib.suppress(StaleElementReferenceException):
                return self.find(selector).click()

    def pixel(self, x: float, y: float) -> list[int]:
        """Of the preview's first canvas, at these fractions of its sides."""
        return self.browser.execute_script(
            """const [canvas, x, y] = arguments, copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, Math.floor(x * canvas.width), Math.floor(y * canvas.height), 1, 1, 0, 0, 1, 1);
            return [...copy.getImageData(0, 0, 1, 1).data];""", self.find(".stage canvas"), x, y)


@pytest.fixture(scope="module")
def browser():
    with start_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, launcher):
    """Depends on the launcher so as to leave before the service stops. A script's error fails the test."""
    yield Page(browser)
    browser.execute_script("localStorage.clear()")
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def serve(project, *options):
    return project.serve("--http", "127.0.0.1:0", *options)


def test_what_is_ticked_is_built_with_live_progress_and_can_be_cancelled(project, page, gate):
    project.configure(SCRIPTS, platforms=["pc", "mobile"])
    project.write({"cave.src": gate.line + "say cave", "hill.src": "say hill"})
    page.open(serve(project))
    assert "token" not in page.browser.current_url
    for value in ("cave.out", "mobile", "pc"):
        page.click(f"input[value='{value}']")
    page.click("#build")
    visitor = gate.next_visitor()
    page.wait_for("ul.running", "cave.out")
    page.click("#cancel")
    page.wait_for(".progress h2", "Cancelled")
    assert visitor.has_died()

    gate.open()
    page.click("#build")
    page.wait_for(".progress h2", "Built")
    page.wait_for(".timeline .span")
    assert (project.outputs("mobile"), project.outputs("pc")) == ({"cave.out": "cave\n"}, {})
    page.click("nav a[href='#/builds']")
    page.wait_for("h1", "History")
    wait_until(lambda: len(page.texts(".builds tbody tr")) == 2)


def test_a_failure_leads_to_the_editor_and_the_asset_which_recovers_when_it_is_saved(project, page):
    project.configure(SCRIPTS, targets=["level.out"])
    project.write({"level.src": "emit my rock.out", "my rock.src": "say x\nfail cracked"})
    page.open(serve(project, "--editor", "edit://file/{path}:{line}"))
    project.fail()
    page.wait_for(".problem .chain", "level.out")
    mentions(page.texts(".problem")[0], "my rock.out", "cracked")
    assert page.find(".problem .editor").get_attribute("href") == f"edit://file{project.root}/my%20rock.src:2"

    page.click(".problem a.asset")
    page.wait_for(".preview", "cannot be cooked")
    page.wait_for(".graph a", "level.out")
    project.write({"my rock.src": "say mended"})
    page.wait_for(".preview", "mended")
    page.wait_for(".title .pill", "built")


def test_search_works_from_the_keyboard_and_shows_a_page_at_a_time(project, page):
    project.write({f"rocks/rock{number:03}.src": "say rock" for number in range(120)} | {"tree.src": "say leaves"})
    page.open(serve(project))
    page.find("body").send_keys("/")
    page.browser.switch_to.active_element.send_keys("rock out")
    page.wait_for(".results .pager", "1–50 of 120")
    page.click("[aria-label='next page']")
    page.wait_for(".results .pager", "51–100 of 120")
    assert len(page.texts(".results tbody tr")) == 50

    page.find("body").send_keys("/")
    page.browser.switch_to.active_element.send_keys("tree.out")
    wait_until(lambda: page.texts(".results a.asset") == ["tree.out"])
    page.find("#search").send_keys(Keys.ENTER)
    page.wait_for(".preview", "leaves")


def test_names_and_logs_are_text(project, page):
    name = "<script>window.ran=1</script><img src=x onerror=window.ran=1>\"'&amp;#?"
    project.write({f"{name}.src": "warn <b>loud</b>\nfail <img src=y onerror=window.ran=1>"})
    page.open(serve(project))
    page.wait_for(".choices", name)
    page.click("#build")
    page.wait_for(".problem .message", "<img src=y")
    page.click(".problem a.asset")
    page.wait_for("h1", name)
    page.wait_for(".log", "<b>loud</b>")
    page.wait_for(".graph title", name)
    assert page.texts("main :is(script, img, .log b)") == []
    assert page.browser.execute_script("return window.ran") is None


def test_previews_show_the_cooked_pixels_and_triangles(project, page):
    formats = {"bc1.dds": "bc1", "bc7.dds": "bc7", "rgba16f.ktx2": "rgba16f", "astc.ktx2": "astc6x6"}
    textures = [{"output": name, "input": "a.png", "processor": "texture", "settings": {"format": format}} for name, format in formats.items()]
    meshes = [{"output": f"{on}.mesh", "input": "a.obj", "processor": "mesh", "settings": {"quantise": on}} for on in (False, True)]
    project.configure(*textures, *meshes)
    image, png = Image.new("RGB", (30, 22), "blue"), io.BytesIO()
    image.paste("red", (0, 0, 30, 12))
    image.save(png, "PNG")
    project.write({"a.png": png.getvalue(), "a.obj": "v 9 9 0\nv 11 9 0\nv 11 11 0\nv 9 11 0\nf 1 2 3 4\n"})
    page.open(serve(project))
    for name, format in formats.items():
        page.go("asset", name=name)
        page.wait_for(".controls", f"30 × 22, {format}")
        assert page.pixel(0.9, 0.1) + page.pixel(0.9, 0.9) == pytest.approx([255, 0, 0, 255, 0, 0, 255, 255], abs=4), name
    for mesh in meshes:
        page.go("asset", name=mesh["output"])
        page.wait_for("h1", mesh["output"])
        page.wait_for(".controls", "2 triangles")
        assert (page.pixel(0.5, 0.5)[3], page.pixel(0.02, 0.5)[3]) == (255, 0)


def test_fonts_sounds_and_packs_have_previews(project, page):
    sources = {"a.font": "fonts/pebble.ttf", "a.opus": "sounds/bump.wav"}
    project.write({name: (REPOSITORY / "docs/sample" / name).read_bytes() for name in sources.values()})
    rules = [{"output": name, "input": source, "processor": source.partition("s/")[0]} for name, source in sources.items()]
    project.configure(*rules, {"output": "all.pak", "closure": list(sources), "processor": "pack"})
    page.open(serve(project))
    page.go("asset", name="a.font")
    page.wait_for(".controls", "glyphs")
    assert max(page.pixel(x / 20, 0.55)[3] for x in range(20)) == 255
    page.go("asset", name="a.opus")
    page.wait_for(".wave")
    wait_until(lambda: page.find("audio").get_property("readyState") > 0)
    page.go("asset", name="all.pak")
    page.click(".preview .empty button")
    page.wait_for(".pack", "2 files")
    assert sorted(page.texts(".pack a.asset")) == list(sources)


def test_the_page_says_when_it_lacks_its_token_or_its_service(project, page):
    service = serve(project)
    page.browser.get(f"http://{Api.of(service).site}/")
    page.wait_for("main", "needs its token")
    page.open(service)
    page.go("farm")
    page.wait_for("main", "no farm")
    service.stop()
    wait_until(page.find("#offline").is_displayed)
