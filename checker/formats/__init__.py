"""The file formats of histories. Each reader turns chunks of lines into events with their lines."""
