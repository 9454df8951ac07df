src_include = include_directories('.')

# Loading all of libstdc++ for its demangler would be a third of the time of a small report.
demangler = cc.find_library('supc++', required: false)
if not demangler.found()
  demangler = cc.find_library('stdc++')
endif

analysis_needs = [threads, libdl, cc.find_library('m'), demangler]
foreach name, version : {'libdw': [], 'libelf': [], 'libunwind-ptrace': [], 'jansson': '>= 2.13', 'sqlite3': [],
    'libutf8proc': []}
  library = dependency(name, version: version, required: false)
  assert(library.found(), '@0@ is missing or too old. @1@'.format(name, needs))
  analysis_needs += library
endforeach

analysis_sources = []
foreach part : ['base', 'root', 'read', 'frameworks', 'symbols', 'timeline', 'scan', 'host', 'path', 'setup', 'ledger',
    'model', 'rules', 'advice', 'run', 'render', 'sampler', 'warm']
  subdir(part)
endforeach

# Each call passes twice through many small files, which is fast only if they are optimised together. Clang needs a
# linker of its own for that.
is_gcc = cc.get_id() == 'gcc'
analysis = declare_dependency(
  include_directories: src_include,
  dependencies: analysis_needs,
  link_args: is_gcc ? ['-flto=auto'] : [],
  link_with: static_library('analysis', analysis_sources, dependencies: analysis_needs,
    override_options: is_gcc ? ['b_lto=true', 'optimization=3'] : []))
