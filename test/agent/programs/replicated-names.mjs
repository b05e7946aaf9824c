export const NAMES = ["n1", "n2", "n3"];
