"""Reading and writing: models, images and sample lists."""
