// The playground's example scenes, in display order.

export interface Example {
  title: string;
  /** The scene file, followed by its dependencies. */
  files: [string, ...string[]];
  caption: string;
  shadowMap?: boolean;
}

export const EXAMPLES: Example[] = [
  {
    title: "A point light",
    files: ["point-light.toml"],
    caption:
      "A point light shines every way and fades with distance. Drag its dot, and watch the shadows follow.",
  },
  {
    title: "Gouraud against Phong",
    files: ["shading.toml"],
    caption:
      "Flat shading lights each face, Gouraud each vertex, and Phong each pixel. Move the light: Gouraud loses highlights that fall between vertices.",
  },
  {
    title: "Several spots",
    files: ["three-spots.toml"],
    caption:
      "Light adds up, so each shadow has the colour of the other two spots. Choose one, and change its cones and falloff.",
  },
  {
    title: "Textures and transparency",
    files: ["transparency.toml", "assets/fern.obj", "assets/fern.mtl", "assets/frond.png"],
    caption:
      "The leaves are cut out by their texture's alpha, and so are their shadows. The glass blends in depth order at every pixel.",
  },
  {
    title: "Shadow maps",
    files: ["shadow-map.toml"],
    caption: "The inset is the depth that the light sees. Whatever lies behind that depth is in shadow.",
    shadowMap: true,
  },
  {
    title: "A projector",
    files: ["projector.toml", "assets/window.png"],
    caption:
      "A spot can throw a picture. Now drop your own glTF, PMX, OBJ, STL, PLY or zip here: it never leaves this machine.",
  },
];
