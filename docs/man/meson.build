install_man('coldspot.1')
foreach verb : ['check', 'diff', 'doctor', 'dump', 'export', 'report', 'run', 'symbols']
  install_man('coldspot-@0@.1'.format(verb))
endforeach
