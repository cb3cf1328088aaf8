site_name: envpair
site_dir: out/site
strict: true
exclude_docs: "*.py"
theme:
  name: readthedocs
extra_css: [site.css]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Contents: index.md
  - tutorial.md
  - faces.md
  - config.md
  - universes.md
  - own-environments.md
  - benchmarks.md
  - generalisation.md
  - rendering.md
  - atari.md
  - carla.md
  - presets.md
  - wrappers.md
  - pools.md
  - datasets.md
  - snapshots.md
  - training.md
  - experiments.md
  - testing.md
  - errors.md
  - classic-loaders.md
  - speed.md
  - architecture.md
  - api.md
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight:
      use_pygments: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/docs]  # where `make docs` puts the package, under its own name
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            show_overloads: false
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            docstring_options:
              warn_missing_types: false
