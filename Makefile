# Each target does all the set-up that it needs.
PYTHON ?= python3.11
BIN := .venv/bin
GL_PACKAGES := libegl1 libgl1 libgl1-mesa-dri libosmesa6
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test quick compat compat-quick gpu lint docs benchmark learn study gl

run: .venv/installed
	$(BIN)/envpair rollout --pair --env pixels-dm-cheetah-run --action_repeat 4 --frame_stack 3 \
		--render_quality fast --seed 0 --video out/eval.mp4

test: gl .venv/installed-all
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4

quick: gl .venv/installed-all
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 -m 'not slow'

# Each builds an environment of its own. newest needs python3.13, and conda micromamba.
compat: gl
	for name in oldest newest conda torch benchmarks myosuite; do tests/compat/run $$name || exit; done
	$${COMPAT_HOME:-build/compat}/oldest/bin/pytest --quiet tests/compat/test_readme.py

KERNELS := (test_gymnasium_kernels or test_conditions) and (Hopper or CartPole or Pendulum)
compat-quick: gl
	for name in oldest newest; do tests/compat/run $$name -m 'not slow' -k '$(KERNELS)' || exit; done
	tests/compat/run torch -m 'not slow' -k test_sb3

# For a machine with an NVIDIA card. ENVPOOL is as for the benchmark.
gpu: gl .venv/installed-all
	tests/compat/run gpu -k test_tensors
	$(BIN)/envpair benchmark --suites gpu --out out/gpu $(if $(ENVPOOL),--envpool_python $(ENVPOOL))

docs: .venv/installed-all
	rm -rf build/docs build/lib
	$(PIP_INSTALL) --no-deps --no-build-isolation --target build/docs .
	$(BIN)/mkdocs build

# mypy needs the root under its package name.
lint: .venv/installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typing && ln -sfn ../.. build/typing/envpair
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p envpair \
		--exclude '/(build|out|tests|\.venv[^/]*)/|setup.py'

# ENVPOOL names the Python of a second virtual environment; see docs/speed.md.
benchmark: gl .venv/installed-all
	$(BIN)/envpair benchmark --out out/benchmark $(if $(ENVPOOL),--envpool_python $(ENVPOOL))

# ONLY=drqv2 keeps the checks with that in their names.
learn: study .venv/installed-all
	$(BIN)/python tests/learning_checks.py out/learning $(ONLY)

study: gl
	tests/compat/run torch -k test_it_equals
	$${COMPAT_HOME:-build/compat}/torch/bin/python tests/study.py out/study

# Elsewhere than on Debian or Ubuntu, envpair itself says what is missing at the first frame.
gl:
	@if command -v apt-get >/dev/null && \
		[ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(GL_PACKAGES) 2>/dev/null | grep -c '^installed')" -lt $(words $(GL_PACKAGES)) ]; then \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq $(GL_PACKAGES); \
	fi

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) --editable .
	touch $@

.venv/installed-all: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(PIP_INSTALL) --editable '.[atari,carla,datasets,dev,docs,meta,ray,tf]'
	touch .venv/installed $@
