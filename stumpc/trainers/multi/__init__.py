"""Several boosted classifiers, one for each view of an object, after Kim and Cipolla."""
