// The page's zoom, which no browser reports. Chromium gives the screen and the whole window at 100%, and the page in
// zoomed pixels, so the zoom is their ratio. Firefox scales all three alike, and then 1 is the right answer.

const STEPS = [0.25, 1 / 3, 0.5, 2 / 3, 0.75, 0.8, 0.85, 0.9, 1, 1.1, 1.15, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5];
// The most that a window's borders add to its width or height.
const BORDERS_PX = 24;

/** Displays are scaled from 100% up, in steps of 25%. @param {number} scale */
const isUsualDisplayScale = (scale) => scale > 0.99 && Math.abs(scale * 4 - Math.round(scale * 4)) < 0.01;

/** How many of `screen`'s units one CSS pixel covers. */
export function pageZoom() {
  if (!outerWidth || !outerHeight) return 1;
  const fitting = STEPS.filter(
    (zoom) => zoom * innerWidth <= outerWidth + BORDERS_PX && zoom * innerHeight <= outerHeight + BORDERS_PX,
  );
  const filling = fitting.find((zoom) => zoom * innerWidth >= outerWidth - BORDERS_PX);
  if (filling) return filling;
  if (document.fullscreenElement) return Math.min(outerWidth / innerWidth, outerHeight / innerHeight);
  // A side panel has part of the window. The pixel ratio, which is the zoom times the display's scale, decides.
  return fitting.reverse().find((zoom) => isUsualDisplayScale(devicePixelRatio / zoom)) ?? 1;
}
