# The manual: pip install -e ".[docs]", then `mkdocs build` and open site/index.html, or `mkdocs serve`.
site_name: ghostgrid
site_description: "Galaxy luminosity functions and counts from dark-matter halos: exact, tabulated or emulated"
strict: true
use_directory_urls: false # so that links work when the site is opened from disk

nav:
  - Home: index.md
  - Quickstart: quickstart.md
  - How to:
      - Predict an observable: observables.md
      - Build a table: tables.md
      - Run on a cluster: clusters.md
      - Train an emulator: emulators.md
      - Compare with data: data.md
      - Read your own data: own-data.md
      - Fit by MCMC: fitting.md
      - Forecast a survey: forecasts.md
      - Make a mock catalogue: catalogues.md
      - Add a relation: relations.md
      - Draw figures: plots.md
  - The science:
      - The model: model.md
      - Calibration: calibration.md
      - Tracers against data: tracers.md
      - The papers: papers.md
  - Reference:
      - The command line: command-line.md
      - Recipes: recipes.md
      - Accuracy and speed: performance.md
      - Quadrature: quadrature.md
      - The file format: format.md
      - Architecture: architecture.md
  - Python API:
      - api/models.md
      - api/observables.md
      - api/relations.md
      - api/tables.md
      - api/emulators.md
      - api/data.md
      - api/fitting.md
      - api/forecasts.md
      - api/catalogues.md
      - api/plotting.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the reader's own, so that no page needs a network
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    primary: blue grey

extra_css: [manual.css]
hooks: [scripts/manual/equations.py]

markdown_extensions:
  - toc: { permalink: true, toc_depth: 3 }
  - pymdownx.arithmatex: { generic: true, inline_syntax: [dollar], block_syntax: [dollar] }
  - pymdownx.betterem # leaves the asterisk of M* alone
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            extensions: [scripts/manual/reference.py]
            filters: ["!^_"]
            heading_level: 3
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
