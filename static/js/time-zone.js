// Offer the browser's time zone, unless one was chosen already.

const choice = document.getElementById("id_time_zone");
const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
if ([...choice.options].some((option) => option.value === here)) choice.value = here;
