"""Files that hold many images: archives, arrays and video."""
