# Only test_fuzz.py's build links the fuzzer. Any other still compiles it, so that it keeps up with the code.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzz_reader', 'reader.c', dependencies: analysis, link_args: '-fsanitize=fuzzer')
else
  static_library('fuzz_reader', 'reader.c', dependencies: analysis)
endif
