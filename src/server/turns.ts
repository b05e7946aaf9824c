/** Runs the work under each name one piece at a time, in the order asked. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  get busy(): boolean {
    return this.last.size > 0;
  }

  take<T>(name: string, work: () => Promise<T>): Promise<T> {
    const result = (this.last.get(name) ?? Promise.resolve()).then(work);
    const leave = (): void => {
      if (this.last.get(name) === done) this.last.delete(name);
    };
    const done = result.then(leave, leave);
    this.last.set(name, done);
    return result;
  }
}
