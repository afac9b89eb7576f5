// Fetches the files that the loader requests. The loader identifies them by server path, and has
// already checked that the model may access them.

/** Converts a URL to a loader path. A `blob:` or `data:` URL takes its file name from its fragment. */
export function urlToPath(url: URL): string {
  const path = url.pathname.startsWith("/") ? url.pathname : `/${url.hash.slice(1) || "model"}`;
  // An encoded slash stays encoded within its segment, to prevent directory traversal.
  const decodeSegment = (segment: string) => {
    try {
      return decodeURIComponent(segment).replaceAll("/", "%2F");
    } catch {
      return segment;
    }
  };
  return path.split("/").map(decodeSegment).join("/");
}

/** Resolves `path` on the origin of `mainUrl`, percent-encoding each segment. Rejects `.` and `..`. */
function pathToUrl(path: string, mainUrl: URL): URL | undefined {
  const segments = path.split("/").filter((segment) => segment !== "");
  if (!mainUrl.pathname.startsWith("/") || segments.some((segment) => segment === "." || segment === "..")) {
    return undefined;
  }
  // Segments shared with `mainUrl` keep their original percent-encoding.
  const [encodedSegments, decodedSegments] = [mainUrl.pathname, urlToPath(mainUrl)].map((text) =>
    text.split("/").slice(1),
  );
  const encodeSegment = (segment: string, depth: number) =>
    decodedSegments?.[depth] === segment ? encodedSegments?.[depth] : encodeURIComponent(segment);
  return new URL(`/${segments.map(encodeSegment).join("/")}`, mainUrl);
}

export class FileFetcher {
  private receivedBytes = 0;
  private expectedBytes = 0;

  constructor(
    private mainUrl: URL,
    private onProgress: (fraction: number) => void,
  ) {}

  /** Fetches the file specified by the element's `attribute`. Throws on failure. */
  async fetchRequired(url: URL, attribute: string): Promise<Uint8Array> {
    const path = urlToPath(url);
    const response = await fetch(url).catch(() => {
      throw new Error(
        `${path}: it could not be fetched.\nCheck the address, and that its server allows this page (CORS).`,
      );
    });
    if (!response.ok) {
      throw new Error(`${path}: the server answered ${response.status}.\nCheck the ${attribute} attribute.`);
    }
    return this.readBody(response);
  }

  /** Fetches a file referenced by the main file. Returns `undefined` if it is missing. */
  async fetchDependency(path: string): Promise<Uint8Array | undefined> {
    const url = pathToUrl(path, this.mainUrl);
    const response = url && (await fetch(url).catch(() => undefined));
    // Many servers respond to unknown paths with their index page instead of a 404.
    const isHtml = response?.headers.get("content-type")?.startsWith("text/html");
    return response?.ok && !isHtml ? this.readBody(response) : undefined;
  }

  private async readBody(response: Response): Promise<Uint8Array> {
    this.expectedBytes += Number(response.headers.get("content-length"));
    const chunks: Uint8Array[] = [];
    const reader = response.body?.getReader();
    for (let chunk; (chunk = (await reader?.read())?.value);) {
      chunks.push(chunk);
      this.receivedBytes += chunk.length;
      this.onProgress(this.receivedBytes / Math.max(this.expectedBytes, this.receivedBytes));
    }
    const bytes = new Uint8Array(chunks.reduce((sum, chunk) => sum + chunk.length, 0));
    chunks.reduce((offset, chunk) => (bytes.set(chunk, offset), offset + chunk.length), 0);
    return bytes;
  }
}
