subdir('fake')
subdir('programs')
subdir('harm')
subdir('fuzz')
