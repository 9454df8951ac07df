analysis_sources += files('csv.c', 'diff.c', 'dump.c', 'html.c', 'json.c', 'tables.c', 'terminal.c', 'text.c')

analysis_sources += custom_target('page',
  input: ['html/page.html', 'html/page.css', 'html/page.js', 'html/charts.js'],
  output: 'page.c',
  command: [python, files('html/embed.py'), '@OUTPUT@', '@INPUT@'])
