"""The formats that are read, each as a Source."""
