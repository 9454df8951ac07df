project('coldspot', 'c',
  version: '0.4.2',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

if host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
  error('coldspot runs on x86-64 and aarch64 Linux')
endif

cc = meson.get_compiler('c')
# Without fused multiplies, a trace gives the same report on either processor.
add_project_arguments('-D_GNU_SOURCE', '-DCS_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-ffp-contract=off', language: 'c')

# A wheel's data lands at the top of the environment, so with everything there, pip lays out what a prefix has.
if get_option('wheel')
  top = get_option('datadir')
  places = {'lib': top / 'lib', 'include': top / 'include', 'share': top / 'share', 'man': top / 'share/man'}
  prefix = {'prefix': '${pcfiledir}/../..', 'libdir': 'lib', 'includedir': 'include', 'bindir': 'bin'}
else
  places = {'lib': get_option('libdir'), 'include': get_option('includedir'), 'share': get_option('datadir'),
    'man': get_option('mandir')}
  prefix = {'prefix': get_option('prefix'), 'libdir': places['lib'], 'includedir': places['include'],
    'bindir': get_option('bindir')}
endif

needs = 'On Debian or Ubuntu: apt install build-essential pkg-config uthash-dev libunwind-dev libdw-dev ' \
  + 'libjansson-dev libsqlite3-dev libutf8proc-dev libxxhash-dev. Where you cannot install them, use a wheel that ' \
  + 'tools/build-wheel made on another machine.'
python = find_program('python3')
threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
public_include = include_directories('include')
install_data('include/coldspot.h', install_dir: places['include'])

# The command and the shim find each other, wherever the prefix is moved to.
relative = [python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")']
libdir = get_option('prefix') / prefix['libdir']
bindir = get_option('prefix') / prefix['bindir']
to_libdir = run_command(relative, libdir, bindir, check: true).stdout()
to_bindir = run_command(relative, bindir, libdir, check: true).stdout()

subdir('src')
subdir('shim')
subdir('tools')
subdir('docs/man')
if get_option('tests')
  subdir('tests')
endif

configure_file(input: 'include/coldspot.pc.in', output: 'coldspot.pc', install_dir: places['lib'] / 'pkgconfig',
  configuration: {'prefix': prefix['prefix'], 'version': meson.project_version(),
    'includedir': '${prefix}' / prefix['includedir'], 'libdir': '${prefix}' / prefix['libdir']})
if not get_option('wheel')
  meson.add_install_script('tools/after-install')
endif
