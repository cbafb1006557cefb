"""Files that a page's examples take for granted. `make()` in the module named after the page writes them."""
