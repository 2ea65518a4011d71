// Writes cldr.txt.gz: one line for each set of locales that write numbers and dates alike.
//
// ICU chooses a pattern from the options alone, and never from the value. So this asks Node's ICU once for each
// choice of options that the package accepts. patterns.go describes the result. Run it with `go generate`.
'use strict';
const fs = require('node:fs');
const zlib = require('node:zlib');

const range = (n) => [...Array(n).keys()];
const letters = [...'abcdefghijklmnopqrstuvwxyz'];
const pairs = letters.flatMap((a) => letters.map((b) => a + b));

function localeNames() {
  const hasOwnData = (name) => new Intl.NumberFormat(name).resolvedOptions().locale === name;
  const regions = [...pairs.map((pair) => pair.toUpperCase()), '001', '150', '419'];
  const found = [];
  for (const language of [...pairs, 'fil'].filter(hasOwnData)) {
    const scripts = ['Arab', 'Cyrl', 'Hans', 'Hant', 'Latn'].map((script) => `${language}-${script}`);
    for (const stem of [language, ...scripts.filter(hasOwnData)]) {
      const home = `${stem}-${new Intl.Locale(stem).maximize().region}`;
      const regional = regions.map((region) => `${stem}-${region}`);
      found.push(stem, ...regional.filter((name) => name === home || hasOwnData(name)));
    }
  }
  return found;
}

// An Interned list holds each distinct item once.
class Interned {
  items = [];
  #indexes = new Map();

  indexOf(key, make) {
    if (!this.#indexes.has(key)) this.#indexes.set(key, this.items.push(make()) - 1);
    return this.#indexes.get(key);
  }
}

// choices returns every object that has one of the given values, or none, for each option.
function choices(options) {
  let all = [{}];
  for (const [name, values] of Object.entries(options)) {
    all = all.flatMap((chosen) => [chosen, ...values.map((value) => ({...chosen, [name]: value}))]);
  }
  return all;
}

const numbers = ['numeric', '2-digit'];
const words = ['long', 'short'];
const hourCycle = ['h11', 'h12', 'h23'];
const dates = choices({weekday: words, year: numbers, month: [...numbers, ...words], day: numbers}).slice(1);
const times = choices({hour: numbers, minute: numbers, second: numbers, hourCycle})
  .filter((o) => (o.hour ? o.minute || !o.second : (o.minute || o.second) && !o.hourCycle));
const styles = choices({dateStyle: ['full', 'long', 'medium', 'short'], timeStyle: ['medium', 'short'], hourCycle})
  .filter((o) => o.timeStyle || (o.dateStyle && !o.hourCycle));

// keyOf must agree with DateOptions.key.
const keyOrder = ['dateStyle', 'timeStyle', 'weekday', 'year', 'month', 'day', 'hour', 'minute', 'second', 'hourCycle'];
const keyOf = (o) => keyOrder.map((name) => o[name] ?? '').join(',');

// Each field has an instant for each of its values. 2033-05-01 is a Sunday.
const hours = range(24).map((i) => Date.UTC(2033, 0, 1, i, 30));
const instants = {
  year: [Date.UTC(2033, 0)],
  month: range(12).map((i) => Date.UTC(2033, i)),
  day: range(31).map((i) => Date.UTC(2033, 0, i + 1)),
  weekday: range(7).map((i) => Date.UTC(2033, 4, i + 1)),
  hour: hours,
  dayPeriod: hours,
  minute: range(60).map((i) => Date.UTC(2033, 0, 1, 0, i)),
  second: range(60).map((i) => Date.UTC(2033, 0, 1, 0, 0, i)),
};

// The probes tell any two spellings of a field apart: they have every month and weekday, and midnight and noon.
const probes = range(12).map((month) => {
  const firstDays = range(7).map((i) => new Date(Date.UTC(2033, month, i + 1, 2 * month, 5, 7)));
  return firstDays.find((date) => date.getUTCDay() === month % 7);
});

// The format method writes a plain space where CLDR has a narrow one, since scripts look for it.
const withPlainSpaces = (text) => text.replaceAll('\u202f', ' ');

// A few patterns have the year that a date's week counts towards. V8 crashes on those, so they are left out.
function hasWeekYear(format) {
  return format.format(Date.UTC(2033, 0, 1)).includes('32') || format.format(Date.UTC(2032, 11, 30)).includes('33');
}

function describeDates(locale) {
  const spellings = new Interned();
  function patternOf(options) {
    const format = new Intl.DateTimeFormat(locale, {...options, timeZone: 'UTC'});
    if (hasWeekYear(format)) return undefined;
    const probed = probes.map((instant) => format.formatToParts(instant));
    const pieces = probed[0].map(({type, value}, i) => {
      if (!instants[type]) return value;
      const textAt = (instant) => withPlainSpaces(format.formatToParts(instant)[i].value);
      const spell = () => ({field: type, texts: instants[type].map(textAt)});
      return `{${spellings.indexOf(type + probed.map((parts) => parts[i].value), spell)}}`;
    });
    return withPlainSpaces(pieces.join(''));
  }

  // A weekday with a time has patterns of its own. Any other date is joined to its time.
  const weekdayTimes = words.flatMap((weekday) => times.map((time) => ({weekday, ...time})));
  const patterns = {};
  for (const options of [...styles, ...dates, ...times, ...weekdayTimes]) patterns[keyOf(options)] = patternOf(options);
  const joins = {};
  const time = {hour: '2-digit', minute: '2-digit', hourCycle: 'h23'};
  for (const date of dates) {
    const join = patternOf({...date, ...time})?.replace(patterns[keyOf(time)], '{time}');
    if (join?.includes('{time}')) joins[keyOf(date)] = join;
  }
  return {spellings: spellings.items, patterns, joins};
}

function describeNumbers(locale) {
  const layouts = new Interned();
  function styleOf(options) {
    const {maximumFractionDigits: places} = new Intl.NumberFormat(locale, options).resolvedOptions();
    const format = new Intl.NumberFormat(locale, {...options, minimumFractionDigits: 1});
    const partsOf = (n) => format.formatToParts(options.style === 'percent' ? n / 100 : n);
    const textsOf = (n, type) => partsOf(n).filter((part) => part.type === type).map((part) => part.value);
    const marks = {integer: '#', currency: '¤', decimal: '', fraction: ''};
    const patternOf = (n) => partsOf(n).map((part) => marks[part.type] ?? part.value).join('');
    const groups = textsOf(1e9, 'integer').map((group) => [...group].length);
    const layout = {
      positive: patternOf(1), negative: patternOf(-1), nan: patternOf(NaN),
      infinity: patternOf(Infinity), negativeInfinity: patternOf(-Infinity),
      decimal: textsOf(1, 'decimal')[0], group: textsOf(1e9, 'group')[0],
      lastGroup: groups.at(-1), otherGroups: groups.at(-2),
      groupsFrom: range(10).find((zeros) => textsOf(10 ** zeros, 'group').length > 0) + 1,
      places,
    };
    const symbol = textsOf(1, 'currency')[0];
    return {layout: layouts.indexOf(JSON.stringify(layout), () => layout), symbol};
  }

  const numberStyles = {decimal: styleOf({}), percent: styleOf({style: 'percent'})};
  const unknown = styleOf({style: 'currency', currency: 'ZZZ'});
  numberStyles.currency = {layout: unknown.layout};
  for (const currency of currencies) {
    const style = styleOf({style: 'currency', currency});
    if (style.symbol === currency) delete style.symbol;
    if (style.symbol || style.layout !== unknown.layout) numberStyles[currency] = style;
  }
  const plain = new Intl.NumberFormat(locale);
  return {digits: range(10).map(plain.format), layouts: layouts.items, styles: numberStyles};
}

const currencyNames = new Intl.DisplayNames('en', {type: 'currency', fallback: 'none'});
const codes = pairs.flatMap((pair) => letters.map((letter) => (pair + letter).toUpperCase()));
const currencies = codes.filter((code) => currencyNames.of(code));

const names = localeNames();
const namesByData = new Map();
for (const locale of names) {
  const {calendar} = new Intl.DateTimeFormat(locale).resolvedOptions();
  const data = JSON.stringify({calendar, ...describeDates(locale), ...describeNumbers(locale)});
  namesByData.set(data, [...(namesByData.get(data) ?? []), locale]);
}
const lines = [...namesByData].map(([data, alike]) => `${alike.join(' ')}\t${data}\n`);
fs.writeFileSync('cldr.txt.gz', zlib.gzipSync(`${names.join(' ')}\n${lines.join('')}`, {level: 9}));
console.log(`wrote CLDR ${process.versions.cldr} from ICU ${process.versions.icu}`);
