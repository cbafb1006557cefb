from tests.model_files import write_convolution, write_quantised_convolution, write_tflite


def make():
    write_quantised_convolution("model.onnx")
    write_convolution("dynamic.onnx", "batch")
    image = {"name": "image", "type": "INT8", "shape": [1, 8, 8, 3], "scale": [1 / 255], "zero_point": [-128]}
    write_tflite("model.tflite", [image, image | {"name": "mask"}], [0], [1], [("RELU", 0, 1)])
