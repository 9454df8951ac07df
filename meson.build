project('coldspot', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('coldspot runs on x86-64 Linux')
endif

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DCS_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', language: 'c')

python = find_program('python3')
threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
public_include = include_directories('include')
install_headers('include/coldspot.h')

subdir('src')
subdir('shim')
subdir('tools')
subdir('docs/man')
if get_option('tests')
  subdir('tests')
endif

# The header's marks are weak, so there is nothing to link.
import('pkgconfig').generate(name: 'coldspot', description: 'Marks for programs that coldspot profiles',
  subdirs: '.', variables: ['shim=${prefix}' / get_option('libdir') / 'libcoldspot.so'])
