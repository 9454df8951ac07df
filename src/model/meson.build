analysis_sources += files('causes.c', 'configs.c', 'device.c', 'durations.c', 'families.c', 'fold.c', 'model.c',
  'recurrence.c', 'search.c', 'setups.c', 'sites.c', 'startup.c', 'timeline.c', 'transfers.c')
