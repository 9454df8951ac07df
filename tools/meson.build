to_libdir = run_command(python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")',
  get_option('prefix') / get_option('libdir'), get_option('prefix') / get_option('bindir'), check: true).stdout()

coldspot = executable('coldspot',
  'verbs/main.c', 'verbs/io.c', 'verbs/preload.c',
  'verbs/check.c', 'verbs/diff.c', 'verbs/doctor.c', 'verbs/dump.c', 'verbs/export.c', 'verbs/report.c', 'verbs/run.c',
  'verbs/symbols.c', writer_sources,
  c_args: '-DCS_BINDIR_TO_LIBDIR="@0@"'.format(to_libdir),
  dependencies: [analysis, libdl],
  install: true)

install_data('completion/coldspot.bash', rename: 'coldspot',
  install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completion/_coldspot', install_dir: get_option('datadir') / 'zsh/site-functions')
