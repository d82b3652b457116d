DIST_TOOLS := $(CURDIR)/target/dist-tools

.PHONY: dist

dist: build $(DIST_TOOLS)/ready
	PATH="$(DIST_TOOLS)/bin:$$PATH" xtask/wheel.sh target/release target/dist

$(DIST_TOOLS)/ready: | packages
	python3 -m venv $(DIST_TOOLS)
	$(DIST_TOOLS)/bin/pip install --quiet --disable-pip-version-check 'auditwheel>=6.8' patchelf wheel
	touch $@

install-test: dist
