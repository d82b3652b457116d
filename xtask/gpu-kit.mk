# `make gpu-kit` writes a folder for a machine that has a GPU, and no Rust or LLVM. docs/gpu-kit.md describes it.
KIT := target/gpu-kit
KIT_ARCHS := sm_75 sm_80 sm_89 sm_90a sm_100a sm_120a

.PHONY: gpu-kit

gpu-kit: build $(VENV)/toolkit
	rm -rf $(KIT) && mkdir -p $(KIT)
	git ls-files python docs/*.md | xargs cp --parents --target-directory $(KIT)
	pip install --quiet --disable-pip-version-check --no-compile --target $(KIT)/python pytest exceptiongroup tomli wrapt
	install xtask/gpu_kit.py $(KIT)/run
	install --strip target/release/truepow-gpu $(KIT)
	for arch in $(KIT_ARCHS); do \
	  truepow bench --only counts --inputs ordinary --arch $$arch --json > $(KIT)/$$arch.json && \
	  truepow bench bundle $(KIT)/$$arch --main --arch $$arch || exit; \
	done
	du -sh $(KIT)
