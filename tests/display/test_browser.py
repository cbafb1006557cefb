"""The calculator in a real JupyterLab, and the notebook through nbconvert.

Set TENSORIO_SCREENSHOTS to a folder to keep the screenshots.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="needs the extra browser-test")
nbformat = pytest.importorskip("nbformat", reason="needs the extra browser-test")
pytest.importorskip("jupyterlab", reason="needs the extra browser-test")
pytest.importorskip("ipywidgets", reason="needs the extra notebook")

NOTEBOOK = Path(__file__).parents[2] / "docs" / "strides.ipynb"
HOSTILE = """</text></svg><script>window.hacked=1</script><img src=x onerror="window.hacked=1"> $a^2$"""
CELLS = [
    "import tensorio as tio\ncalculator = tio.calculator()\ncalculator",
    "print('now', calculator.spec.shape, calculator.spec.dtype)",
    f"spec = tio.TensorSpec(tio.Layout((2, 3), 'int8', strides=(4, 1)), name={HOSTILE!r})\ntio.Model([spec])",
]
# The notebook's own indicator says "idle" before there is a kernel, and a cell that is run then is dropped.
KERNEL_IS_READY = """() => {
    const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
    return context?.isReady && context.kernelDisplayStatus === "idle" && !document.querySelector("#jupyterlab-splash");
}"""
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture
def environment(tmp_path):
    """Keeps Jupyter away from the user's own settings and kernels."""
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return {**os.environ, **{name: str(tmp_path / name) for name in folders}}


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 1300, "height": 1900})
        browser.close()


@pytest.fixture
def screenshots(tmp_path):
    return Path(os.environ.get("TENSORIO_SCREENSHOTS", tmp_path))


@pytest.fixture
def lab(tmp_path, environment):
    """The address of a notebook with CELLS, in a JupyterLab of the test's own."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "try.ipynb")
    options = "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser --LabApp.news_url=None"
    offline = "--LabApp.extension_manager=readonly --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    command = [sys.executable, "-m", "jupyterlab", *options.split(), *offline.split()]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
        try:
            deadline = time.monotonic() + 60
            while not (found := list(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html"))):
                assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            info = json.loads(next(found[0].parent.glob("jpserver-*.json")).read_text())
            yield f"{info['url']}lab/tree/try.ipynb?token={info['token']}"
        finally:
            server.terminate()


def test_calculator_in_jupyterlab(page, lab, screenshots):
    def command(name, **arguments):
        page.evaluate("([name, args]) => jupyterapp.commands.execute(name, args).then(() => {})", [name, arguments])

    def enter(key, text):
        page.locator(f".tensorio-{key} input").fill(text)

    def run_cell(number):
        page.evaluate("number => { jupyterapp.shell.currentWidget.content.activeCellIndex = number }", number)
        command("notebook:run-cell")

    page.goto(lab)
    page.wait_for_function(KERNEL_IS_READY, timeout=90_000)
    run_cell(0)
    widget = page.locator(".jp-OutputArea-output").first
    expect(widget).to_contain_text("strides [2, 802, 81804] bytes, offset 0")
    expect(widget.locator("svg.tensorio").first).to_be_visible()
    widget.screenshot(path=screenshots / "start.png")

    enter("width", "-5")
    expect(widget.get_by_role("alert")).to_contain_text("width must be at least 1, found -5")
    widget.screenshot(path=screenshots / "impossible.png")

    for key, text in {"width": "100", "channels": "4", "element": "0, 2, 50, 7", "start": "1, 1, 2"}.items():
        enter(key, text)
    page.locator(".tensorio-dtype select").select_option("int8")
    expect(widget).to_contain_text(f"strides [1, 101, 10302] bytes, offset {1 + 101 + 2 * 10302}")
    expect(widget).to_contain_text(f"lies at byte {2 * 10302 + 51 * 101 + 8}")
    expect(widget).to_contain_text("-1.28 to 1.27 in steps of 0.01")
    widget.get_by_role("tab", name="C", exact=True).click()
    expect(widget.get_by_text("tio_points_pack")).to_be_visible()
    widget.screenshot(path=screenshots / "c.png")
    widget.get_by_role("tab", name="Buffer").click()

    run_cell(1)
    expect(page.get_by_text("now (1, 4, 100, 100) int8")).to_be_visible()
    run_cell(2)
    expect(page.locator("summary", has_text=HOSTILE)).to_be_visible()
    assert page.evaluate("window.hacked") is None

    page.emulate_media(color_scheme="dark")
    command("apputils:change-theme", theme="JupyterLab Dark")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    expect(widget.locator("svg.tensorio > rect").first).to_have_css("fill", "rgb(22, 27, 34)")
    expect(page.locator("mjx-container")).to_have_count(0)
    page.screenshot(path=screenshots / "dark.png")


def test_notebook_runs_and_its_pictures_survive_nbconvert(page, tmp_path, environment, screenshots):
    command = [sys.executable, "-m", "nbconvert", "--execute", "--to=html", f"--output-dir={tmp_path}", NOTEBOOK]
    subprocess.run(command, check=True, env=environment)
    page.route("http*://**", lambda route: route.abort())  # the page asks for MathJax and the like
    page.goto((tmp_path / "strides.html").as_uri())
    expect(page.locator("svg.tensorio")).to_have_count(6)
    expect(page.locator("svg.tensorio").first).to_contain_text("line pitch: 13 elements = 26 bytes")
    page.screenshot(path=screenshots / "notebook.png", full_page=True)
