<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="model/x-ply">
    <comment>PLY 3D model</comment>
    <glob pattern="*.ply"/>
    <magic>
      <match type="string" offset="0" value="ply\n"/>
      <match type="string" offset="0" value="ply\r"/>
    </magic>
  </mime-type>
  <!-- VRML has the same glob. The parent type's magic tells them apart. -->
  <mime-type type="model/x-vrm">
    <comment>VRM avatar</comment>
    <sub-class-of type="model/gltf-binary"/>
    <glob pattern="*.vrm"/>
  </mime-type>
  <mime-type type="model/x-pmx">
    <comment>MikuMikuDance PMX model</comment>
    <glob pattern="*.pmx"/>
    <!-- The signature, then the low bytes of version 2.0 or 2.1 as a float. -->
    <magic>
      <match type="string" offset="0" value="PMX \x00\x00"/>
      <match type="string" offset="0" value="PMX \x66\x66"/>
    </magic>
  </mime-type>
  <!-- PageMaker has the same glob. -->
  <mime-type type="model/x-pmd">
    <comment>MikuMikuDance PMD model</comment>
    <glob pattern="*.pmd"/>
    <magic>
      <match type="string" offset="0" value="Pmd\x00\x00\x80\x3f"/>
    </magic>
  </mime-type>
</mime-info>
