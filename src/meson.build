src_include = include_directories('.')

subdir('format')
subdir('record')

analysis_needs = [
  threads,
  dependency('libdw'),
  dependency('jansson', version: '>= 2.13'),
  dependency('sqlite3'),
  cc.find_library('m'),
  cc.find_library('stdc++'), # for its demangler
]

analysis_sources = format_sources
foreach part : ['base', 'read', 'symbols', 'model', 'findings', 'report', 'render', 'export']
  subdir(part)
endforeach

analysis = declare_dependency(
  include_directories: src_include,
  dependencies: analysis_needs,
  link_with: static_library('analysis', analysis_sources, dependencies: analysis_needs))
