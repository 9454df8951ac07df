subdir('fake')
subdir('programs')
