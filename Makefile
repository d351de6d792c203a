PYTHON ?= python3
CORES ?= 2
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --prefer-binary \
    --constraint requirements.lock --editable
RUNTIME := .venv/.runtime
DEVELOPMENT := .venv/.development

.PHONY: run test lint wheel-test slurm-test lock FORCE

run: $(RUNTIME)  ## Run the demo campaign, offline
	$(BIN)/snakemake --cores $(CORES) --quiet all \
	    || { echo "For Snakemake's own messages, run $(BIN)/snakemake --cores $(CORES)"; exit 1; }

test: $(DEVELOPMENT)
	$(BIN)/pytest --numprocesses $(CORES) --dist loadfile

lint: $(DEVELOPMENT)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

wheel-test: $(DEVELOPMENT)  ## Install from a wheel and from a git URL, and run the workflow elsewhere
	tests/campaign/installed.sh

slurm-test: $(DEVELOPMENT)  ## Start a one-node SLURM on loopback, run a campaign on it, and stop it
	tests/campaign/slurm.sh

lock: $(DEVELOPMENT)  ## Record the versions in .venv
	$(BIN)/python -m pip freeze --exclude-editable > requirements.lock

.venv/pyvenv.cfg: FORCE
	@tools/create_venv.sh $(PYTHON) $(filter-out file,$(firstword $(origin PYTHON)))

$(RUNTIME): .venv/pyvenv.cfg pyproject.toml requirements.lock
	$(INSTALL) .
	touch $@

$(DEVELOPMENT): .venv/pyvenv.cfg pyproject.toml requirements.lock
	$(INSTALL) '.[dev,slurm]'
	touch $@ $(RUNTIME)
