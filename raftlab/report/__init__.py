"""One offline page for a run or a history. Python works out what to show; the page only draws."""
