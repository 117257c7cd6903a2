repo:
  namespace: h5keel
