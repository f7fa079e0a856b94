// The browser knows the time zone, which few people can spell.

document.querySelector("[name=timezone]").value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
