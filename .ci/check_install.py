"""Run the demo from a wheel and from a git URL, each installed read-only in a new environment."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def files(folder):
    return {file for file in folder.rglob("*") if file.is_file()}


def check(requirement):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch) / "environment"
        venv.create(home, with_pip=True)
        scripts = home / ("Scripts" if os.name == "nt" else "bin")
        subprocess.run([scripts / "python", "-m", "pip", "install", "--quiet", requirement], check=True)
        installed = files(home)
        folders = [folder for folder in home.rglob("*") if folder.is_dir() and not folder.is_symlink()]
        for folder in folders:
            folder.chmod(0o555)
        try:
            subprocess.run([scripts / "twin", "demo", "-o", "demo"], cwd=scratch, check=True)
        finally:
            for folder in folders:
                folder.chmod(0o755)
        # Permissions do not stop an administrator, so look for what was written as well.
        written = {file for file in files(home) - installed if "__pycache__" not in file.parts}
        assert not written, f"the demo wrote into its installation: {written}"
        results = json.loads((Path(scratch) / "demo" / "results.json").read_text(encoding="utf-8"))
        assert results["monitored"]["damage_probability"] > 0.95
    print(f"The demo runs from {requirement}")


with tempfile.TemporaryDirectory() as built:
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", built, ROOT], check=True)
    check(str(next(Path(built).glob("*.whl"))))
check(f"git+{ROOT.as_uri()}")
