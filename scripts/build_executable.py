"""Build one file that holds `scan`, `serve`, the fast tier and Python itself."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from dokima.core.errors import DokimaError, require_extra
from dokima.core.files import PACKAGE_DATA, replacing

DATA = ("detect/*", "text/*.toml", "audit/columns.toml", "message_forms.toml", "models/fast/*")
LEFT_OUT = (
    *(f"dokima.{name}" for name in ("checks", "corpus", "diagnose", "group", "release", "report", "train")),
    *("numba", "pyarrow", "scipy", "sklearn", "pandas", "py3langid", "httpx", "huggingface_hub", "jinja2"),
    *("onnx", "torch", "transformers", "dask", "distributed", "boto3"),
    *("dokima.proxy", "dokima.adapters", "dokima.labelling", "mcp", "openpyxl", "phonenumbers", "stdnum"),
    # Imported by libraries only if they happen to be installed.
    *("mypy", "pytest", "hypothesis", "setuptools", "aiohttp", "twisted", "tkinter", "yaml", "PIL", "pip"),
)


def _data_files() -> list[Path]:
    return [path for name in DATA for path in PACKAGE_DATA.glob(name)]


def build(out: Path) -> None:
    require_extra("executable", "PyInstaller", "fastapi_offline", "httptools", "prometheus_client", "uvicorn")
    from PyInstaller.__main__ import run

    print("Building; this takes about a minute.", file=sys.stderr)
    with replacing(out) as scratch, tempfile.TemporaryDirectory(dir=out.parent) as work:
        run(
            [
                str(Path(__file__).with_name("executable_main.py")),
                *("--onefile", "--name=dokima", "--noupx", "--log-level=ERROR"),
                "--python-option=X utf8",  # an empty environment has no locale
                *(f"--{place}={work}" for place in ("workpath", "specpath")),
                f"--distpath={work}/dist",
                "--collect-data=fastapi_offline",
                *(
                    f"--add-data={path}:dokima/data/{path.relative_to(PACKAGE_DATA).parent}"
                    for path in _data_files()
                ),
                *(f"--exclude-module={name}" for name in LEFT_OUT),
            ]
        )
        [built] = Path(work, "dist").iterdir()
        # A module or data file that was left out shows only when the program runs.
        subprocess.run([built, "scan", "Hello"], env={}, stdout=subprocess.DEVNULL, check=True)
        built.replace(scratch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("dist/dokima"), help="default: dist/dokima")
    out = parser.parse_args().out.resolve()
    if out.is_dir():
        parser.error(f"{out} is a folder. Name the file to write.")
    try:
        build(out)
    except DokimaError as error:
        parser.exit(2, f"error: {error}\n")
    print(f"{out} ({out.stat().st_size / 1e6:.0f} MB)")
