import type { Html } from './text.tsx'

const STROKES = {
  check: 'M5 12.5l4.5 4.5L19 7.5',
  cross: 'M6.5 6.5l11 11M17.5 6.5l-11 11',
  alert: 'M12 4L2.8 19.5h18.4zM12 10v4.5M12 17v.1',
  info: 'M12 3a9 9 0 100 18 9 9 0 000-18zM12 11v5.5M12 7.8v.1',
  clock: 'M12 3a9 9 0 100 18 9 9 0 000-18zM12 7.5V12l3 2',
  inbox: 'M3.5 13.5L6 5h12l2.5 8.5V19h-17zM3.5 13.5H9a3 3 0 006 0h5.5',
  pulse: 'M3 12h4l3-7 4 14 3-7h4',
  shield: 'M12 3l7.5 3v6c0 4.2-3 7.5-7.5 9-4.5-1.5-7.5-4.8-7.5-9V6zM9 12l2.2 2.2L15.2 10',
  sliders: 'M4 7.5h9M17 7.5h3M4 16.5h3M11 16.5h9M15 5v5M9 14v5',
  file: 'M6 3h8l4 4v14H6zM14 3v4h4M9 12.5h6M9 16h6',
  download: 'M12 4v11M7.5 11l4.5 4.5L16.5 11M5 20h14',
  next: 'M9.5 6l6 6-6 6',
} as const

export type IconName = keyof typeof STROKES

export function Icon({ name }: { name: IconName }): Html {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={STROKES[name]} />
    </svg>
  )
}
