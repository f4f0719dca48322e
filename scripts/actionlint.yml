# The linter of workflows.
name: actionlint
channels: [conda-forge, nodefaults]
dependencies:
  - actionlint=1.7
