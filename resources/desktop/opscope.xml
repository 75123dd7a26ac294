<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-opscope-trace">
    <comment>Opscope trace</comment>
    <icon name="opscope"/>
    <glob pattern="*.opscope"/>
    <magic>
      <match type="string" offset="0" value="\211OPSCOPE"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="text/x-mlir">
    <comment>MLIR module</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.mlir"/>
  </mime-type>
  <mime-type type="text/x-prototxt">
    <comment>Caffe or GxM network</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.prototxt"/>
  </mime-type>
</mime-info>
