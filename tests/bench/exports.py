"""Networks as their own libraries export them. They are made once, in the peers' environment or in
BENCH_MODELS. ResNet, ViT and MiniLM have their published weights, and the others random ones."""

import os
import shutil
import sys
from pathlib import Path

import torch
from torch import nn

FOLDER = Path(os.environ.get("BENCH_MODELS", Path(sys.prefix, "models")))


def calibrated(network, shape):
    """Random weights get the batch statistics that keep a signal alive to the end."""
    torch.optim.swa_utils.update_bn([torch.randn(3, *shape[1:])], network)
    return network


def from_timm(name, shape):
    import timm
    is_published = "." in name
    network = timm.create_model(name, pretrained=is_published)
    return network if is_published else calibrated(network, shape)


def two_layers(ins, outs):
    layers = nn.Sequential()
    for channels in ins, outs:
        layers.extend([nn.Conv2d(channels, outs, 3, 1, 1), nn.BatchNorm2d(outs), nn.LeakyReLU()])
    return layers


class Level(nn.Module):
    """A level of a U-Net, with all the coarser ones inside it."""

    def __init__(self, ins, width, *coarser):
        super().__init__()
        self.enter, self.detour = two_layers(ins, width), None
        if coarser:
            self.detour = nn.Sequential(nn.MaxPool2d(2), Level(width, *coarser),
                                        nn.ConvTranspose2d(coarser[0], width, 2, 2))
            self.leave = two_layers(2 * width, width)

    def forward(self, x):
        x = self.enter(x)
        return x if self.detour is None else self.leave(torch.cat([x, self.detour(x)], 1))


def unet(shape):
    return calibrated(nn.Sequential(Level(1, 32, 64, 128, 256), nn.Conv2d(32, 3, 1)), shape)


def yolo(shape):
    os.environ["YOLO_OFFLINE"] = "true"
    from ultralytics import YOLO
    network = calibrated(YOLO("yolo11n.yaml").model, shape).eval().fuse(verbose=False)
    network.model[-1].export, network.model[-1].format = True, "onnx"
    return network


def vit(_):
    from transformers import AutoModelForImageClassification
    return AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")


PICTURE = (1, 3, 224, 224)
NETWORKS = {
    "resnet18": (lambda shape: from_timm("resnet18.a1_in1k", shape), PICTURE),
    "resnet50": (lambda shape: from_timm("resnet50.a1_in1k", shape), PICTURE),
    "mobilenetv3": (lambda shape: from_timm("mobilenetv3_large_100", shape), PICTURE),
    "unet": (unet, (1, 1, 256, 256)),
    "yolo11n": (yolo, (1, 3, 640, 640)),
    "vit": (vit, PICTURE),
}


def export(name, path):
    if name == "minilm":
        from huggingface_hub import hf_hub_download
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
        return
    torch.manual_seed(0)
    make, shape = NETWORKS[name]
    torch.onnx.export(make(shape).eval(), (torch.randn(shape),), path, input_names=["x"],
                      verbose=False)


def exported(name):
    path = FOLDER / name / "model.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        export(name, path)
    return path
