"""The sequential objects that histories are judged against."""
