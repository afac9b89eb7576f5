// The playground page: scene selection, opening local files, and saving the image or scene.

import init, { Files, Playground, extensions } from "../generated/inei_playground.js";
import { getErrorMessage } from "../src/messages";
import { type FileEntries, getDroppedFiles, getInputFiles } from "./local-files";
import { type Example, EXAMPLES } from "./examples";

function queryElement<T extends HTMLElement>(selector: string): T {
  return document.querySelector(selector) as T;
}

const sceneSelect = queryElement<HTMLSelectElement>("#scene-select");
const caption = queryElement("#caption");

/** The user's files, and the paths that can be opened. `sceneSelect` lists them after the examples. */
let localFiles: { files: Files; paths: string[] } | undefined;
let selection = { index: 0, path: "" };

/** Runs `action` and displays any error in the caption. */
function runAndReportErrors(action: () => unknown): Promise<void> {
  return (async () => void (await action()))().catch(
    (error) => void (caption.textContent = getErrorMessage(error)),
  );
}

async function readFiles(entries: FileEntries): Promise<Files> {
  const files = new Files();
  await Promise.all(
    entries.map(async ([path, file]) => files.add(`/${path}`, new Uint8Array(await file.arrayBuffer()))),
  );
  return files;
}

async function fetchExample(example: Example): Promise<Files> {
  const pendingEntries = example.files.map(async (path): Promise<FileEntries[number]> => [
    path,
    await (await fetch(`examples/${path}`)).blob(),
  ]);
  return readFiles(await Promise.all(pendingEntries));
}

function updateSceneOptions(): void {
  const titles = [
    ...EXAMPLES.map((example, index) => `${index + 1}. ${example.title}`),
    ...(localFiles?.paths ?? []),
  ];
  sceneSelect.replaceChildren(...titles.map((title) => new Option(title)));
}

function confirmDiscardEdits(playground: Playground): boolean {
  return !playground.is_edited() || confirm("Discard your edits to this scene?");
}

async function showScene(playground: Playground, index: number): Promise<void> {
  const [example, path] = [
    EXAMPLES[index],
    EXAMPLES[index]?.files[0] ?? localFiles?.paths[index - EXAMPLES.length] ?? "",
  ];
  selection = { index, path };
  sceneSelect.selectedIndex = index;
  caption.textContent = example?.caption ?? "Your files stay on this machine.";
  const files = example ? await fetchExample(example) : localFiles?.files;
  if (files && selection.path === path) {
    playground.open(files, `/${path}`, example?.shadowMap ?? false);
  }
  if (example) {
    files?.free();
  }
}

async function openLocalFiles(playground: Playground, entries: FileEntries): Promise<void> {
  if (entries.length === 0 || !confirmDiscardEdits(playground)) {
    return;
  }
  const allPaths = entries.map(([path]) => path).sort();
  const filterByExtension = (extension: string) =>
    allPaths.filter((path) => path.toLowerCase().endsWith(`.${extension}`));
  // Scene files sort before the models they reference. If no extension is supported, list every
  // path, so that the loader reports the error.
  const supportedPaths = [...new Set(["toml", ...extensions()])].flatMap(filterByExtension);
  const files = await readFiles(entries);
  localFiles?.files.free();
  localFiles = { files, paths: supportedPaths.length > 0 ? supportedPaths : allPaths };
  updateSceneOptions();
  await showScene(playground, EXAMPLES.length);
}

function downloadFile(contents: BlobPart | undefined, extension: string): void {
  if (contents) {
    const href = URL.createObjectURL(new Blob([contents]));
    const name = selection.path.replace(/^.*\//, "").replace(/\.[^.]*$/, "");
    Object.assign(document.createElement("a"), { href, download: `${name}.${extension}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

void runAndReportErrors(async () => {
  updateSceneOptions();
  await init({ module_or_path: "playground.wasm" });
  const playground = await Playground.start(queryElement("canvas"));
  const selectScene = (index: number) =>
    confirmDiscardEdits(playground)
      ? showScene(playground, index)
      : (sceneSelect.selectedIndex = selection.index);
  const addClickHandler = (selector: string, action: () => unknown) =>
    (queryElement(selector).onclick = () => runAndReportErrors(action));

  sceneSelect.onchange = () => runAndReportErrors(() => selectScene(sceneSelect.selectedIndex));
  addClickHandler("#next", () => selectScene((selection.index + 1) % sceneSelect.length));
  addClickHandler("#save-image", () => downloadFile(playground.picture() as BlobPart | undefined, "png"));
  addClickHandler("#save-scene", () => downloadFile(playground.scene(), "toml"));
  for (const kind of ["files", "folder"]) {
    const input = queryElement<HTMLInputElement>(`#${kind}`);
    addClickHandler(`#open-${kind}`, () => input.click());
    input.onchange = () =>
      runAndReportErrors(() => openLocalFiles(playground, getInputFiles(input))).then(
        () => (input.value = ""),
      );
  }
  // Capture these events before the canvas's own handlers, which cannot read directories.
  for (const type of ["dragover", "drop"] as const) {
    const handleDragEvent = (event: DragEvent) => {
      event.preventDefault();
      event.stopPropagation();
      const dataTransfer = event.dataTransfer;
      if (type === "drop" && dataTransfer) {
        void runAndReportErrors(async () => openLocalFiles(playground, await getDroppedFiles(dataTransfer)));
      }
    };
    addEventListener(type, handleDragEvent, { capture: true });
  }
  addEventListener("beforeunload", (event) => playground.is_edited() && event.preventDefault());
  await showScene(playground, 0);
});
