/** A tripwire, as an error. */
export class Tripped extends Error {
  readonly wire: string;

  constructor(wire: string, text: string) {
    super(text);
    this.wire = wire;
  }
}
