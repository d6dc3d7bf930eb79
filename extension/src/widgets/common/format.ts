const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** 1,234,567 */
export const formatCount = (count: number): string => whole.format(count);

/** 1.23M */
export const formatCompact = (count: number): string => compact.format(count);

/** 12.3%, for a share from 0 to 1. */
export const formatShare = (share: number): string => `${(share * 100).toFixed(1)}%`;
