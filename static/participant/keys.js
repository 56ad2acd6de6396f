// Shortcuts for the first ten buttons.

/** @param {number} button */
export const keyFor = (button) => (button < 10 ? String((button + 1) % 10) : "");

/**
 * By the key's place, not its character: AZERTY's digits need Shift, and Caps Lock changes them.
 * @param {KeyboardEvent} event
 */
export function buttonFor(event) {
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code);
  if (!digit || event.repeat || event.ctrlKey || event.altKey || event.metaKey) return null;
  return (Number(digit[1]) + 9) % 10;
}
