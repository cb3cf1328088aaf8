"""A small real study, from the sweep to the paper's page: `make learn`, or `make study` alone.

It sweeps examples/ppo.py with two learning rates over three tasks, three seeds and two conditions,
kills the sweep halfway, runs it again, and compares. With pdflatex, it also sets the results.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
ENVPAIR = [sys.executable, "-m", "envpair"]
EVALS = '{"delayed": {"action_delay": 2}, "noisy": {"observation_noise": 0.1}}'
SWEEP = [
    "sweep",
    "--function=ppo:train",
    "--env=CartPole-v1,Acrobot-v1,MountainCar-v0",
    "--seeds=0,1,2",
    "--grid=learning_rate=1e-3,1e-4",
    f"--evals={EVALS}",
]
RUNS = 18
PAGE = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\textwidth=5.5in \textheight=9in \topmargin=-0.5in \oddsidemargin=0.5in \parindent=0pt
\begin{document}\small
\input{results.tex}

\bigskip\includegraphics{curves.pdf}

\includegraphics{conditions.pdf}

\includegraphics{aggregate.pdf}

\includegraphics{profiles.pdf}
\end{document}
"""


def main(folder):
    runs = Path(folder, "runs").absolute()
    report = Path(folder, "report").absolute()
    shutil.rmtree(runs, ignore_errors=True)
    sweep = [*ENVPAIR, *SWEEP, f"--root_dir={runs}"]
    with subprocess.Popen(sweep, cwd=EXAMPLES) as first:
        while len(list(runs.glob("*/*/*/checkpoints/step-*"))) < 1.25 * RUNS:
            assert first.poll() is None, "the sweep has ended before it could be killed"
            time.sleep(0.2)
        first.kill()
    begun, done = (len(list(runs.rglob(name))) for name in ("run.json", ".done"))
    print(f"\nKilled with {done} runs done, and {begun - done} under way.", flush=True)
    subprocess.run(sweep, cwd=EXAMPLES, check=True)
    subprocess.run([*ENVPAIR, "compare", str(runs), f"--out={report}"], check=True)
    if shutil.which("pdflatex"):
        (report / "page.tex").write_text(PAGE)
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "page.tex"]
        subprocess.run(command, cwd=report, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
