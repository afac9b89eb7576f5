// Collects local files from a drag-and-drop event or a file input.

export type FileEntries = [path: string, file: Blob][];

export function getInputFiles(input: HTMLInputElement): FileEntries {
  return [...(input.files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]);
}

export async function getDroppedFiles(dataTransfer: DataTransfer): Promise<FileEntries> {
  const items = [...dataTransfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? collectFiles(entry) : file ? ([[file.name, file]] satisfies FileEntries) : [];
  });
  return (await Promise.all(items)).flat();
}

async function collectFiles(entry: FileSystemEntry): Promise<FileEntries> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const readNextBatch = () =>
    new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  const collected: FileEntries[] = [];
  // `readEntries` returns batches of about 100 entries, then an empty batch.
  for (let entries; (entries = await readNextBatch()).length > 0;) {
    collected.push(
      ...(await Promise.all(entries.filter(({ name }) => !name.startsWith(".")).map(collectFiles))),
    );
  }
  return collected.flat();
}
