"""Every setting, fed by the environment. `docs/configuration.md` lists the variables."""

import secrets
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port
from kombu import Queue

from waypost import environment as env
from waypost.lanes import LANES
from waypost.master_key import load_master_keys

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR.parent if (PACKAGE_DIR.parent / "manage.py").exists() else PACKAGE_DIR

DATA_DIR = env.folder("WAYPOST_DATA_DIR", "waypost-data")
SEALS_DIR = Path(env.text("WAYPOST_SEALS_DIR", str(DATA_DIR / "seals"))).expanduser().resolve()
DEMO = (DATA_DIR / "demo-marker").exists()

MASTER_KEYS = load_master_keys(
    env.text("WAYPOST_MASTER_KEY"), env.text("WAYPOST_MASTER_KEY_FILE"), DATA_DIR
)
# `startup` replaces this and the Redis prefixes with the installation's own. They come from its
# database, so that all nodes agree on them whichever master keys they hold.
SECRET_KEY = secrets.token_hex()

DEBUG = False
WAYPOST_URL = env.origin("WAYPOST_URL", "http://127.0.0.1:8000")
_url = urlsplit(WAYPOST_URL)
ALLOWED_HOSTS = [split_domain_port(_url.netloc)[0], "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [f"{_url.scheme}://{_url.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _url.scheme == "https"
SECURE_SSL_HOST = _url.netloc
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SECURE_SSL_REDIRECT else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# HSTS `preload` consents to a public list of whole domains, which only their owner can do.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
PROXIES = env.networks("WAYPOST_PROXIES")
METRICS_TOKEN = env.token("WAYPOST_METRICS_TOKEN")

# Limits

MIB = 1024 * 1024
MAX_STATE_BYTES = env.number("WAYPOST_MAX_STATE_BYTES", 16 * MIB)
MAX_DEPTH = env.number("WAYPOST_MAX_DEPTH", 200)
MAX_VALUES = env.number("WAYPOST_MAX_VALUES", 1_000_000)
MAX_DIFF_VALUES = env.number("WAYPOST_MAX_DIFF_VALUES", 200_000)
MAX_DOCUMENT_BYTES = env.number("WAYPOST_MAX_DOCUMENT_BYTES", MIB)
MAX_LABEL_LENGTH = env.number("WAYPOST_MAX_LABEL_LENGTH", 500)
MAX_PROSE_LENGTH = env.number("WAYPOST_MAX_PROSE_LENGTH", 10_000)
MAX_REFERENCE_LENGTH = env.number("WAYPOST_MAX_REFERENCE_LENGTH", 255)
MAX_TAGS = env.number("WAYPOST_MAX_TAGS", 50)
MAX_REQUESTS_PER_MINUTE = env.number("WAYPOST_MAX_REQUESTS_PER_MINUTE", 30_000)
MAX_BULK_RUNS = env.number("WAYPOST_MAX_BULK_RUNS", 10_000)
MAX_PACK_RUNS = env.number("WAYPOST_MAX_PACK_RUNS", 500)
MAX_PACK_ENTRIES = env.number("WAYPOST_MAX_PACK_ENTRIES", 50_000)
MAX_PACK_BYTES = env.number("WAYPOST_MAX_PACK_BYTES", 256 * MIB)
# The largest request is a state with a plan, tags and references around it.
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_STATE_BYTES + 2 * MAX_DOCUMENT_BYTES
# The policy's form has several fields for each of up to 500 rules.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 30_000

QUIET_AFTER_SECONDS = env.number("WAYPOST_QUIET_AFTER_SECONDS", 15 * 60)
JOB_STALE_AFTER_SECONDS = env.number("WAYPOST_JOB_STALE_AFTER_SECONDS", 15)
PACK_DAYS = env.number("WAYPOST_PACK_DAYS", 7)
SEAL_EVERY_SECONDS = env.number("WAYPOST_SEAL_EVERY_SECONDS", 60)

# Django

INSTALLED_APPS = [
    "waypost",
    "records",
    "checkpoints",
    "tenants",
    "audit",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "guardian",
    "rest_framework",
]

MIDDLEWARE = [
    "waypost.http.proxy.forwarded",
    "waypost.monitoring.requests.observed",
    "waypost.http.admission.refusals",
    "waypost.http.health.probes",
    "django.middleware.security.SecurityMiddleware",
    "checkpoints.web.api.shortcut.for_keys",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "tenants.pages.typed_text.middleware.KeepTypedText",
    "waypost.http.sent_forms.RememberForms",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "tenants.pages.accounts.sessions.SessionGuard",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "checkpoints.web.damage_warnings.middleware",
    "tenants.pages.middleware.PageMiddleware",
    "waypost.http.sent_forms.AnswerForms",
]

ROOT_URLCONF = "waypost.urls"
WSGI_APPLICATION = "waypost.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            # Every template has these tags and filters without a `load`.
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "tenants.templatetags.icons",
                "tenants.templatetags.times",
                "checkpoints.templatetags.content",
                "checkpoints.templatetags.parts",
                "checkpoints.templatetags.rules",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "tenants.pages.context_processors.shell",
                "records.pages.integrity.banner",
                "checkpoints.web.damage_warnings.banner",
                "checkpoints.desk.pages.queue_filters.queue_count",
            ],
        },
    }
]

FORM_RENDERER = "tenants.pages.typed_text.fields.Renderer"

# A message may quote a customer's reference, which must not travel in a cookie.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
# Serving straight from the installed packages spares the operator a collectstatic step.
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

_log_level = env.choice("WAYPOST_LOG_LEVEL", ("info", "warning", "error"), "warning").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "waypost.monitoring.logs.JsonFormatter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "json", "level": _log_level}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{app: {"level": _log_level} for app in ("checkpoints", "records", "tenants", "waypost")},
        # `waypost.http.errors` says the same, without the address that was asked for.
        "django.request": {"level": "CRITICAL"},
        "django.security": {"level": "CRITICAL"},
        "_granian": {"handlers": [], "propagate": True},
    },
}

# Database, broker and cache

_database = env.database("DATABASE_URL", embedded=DATA_DIR / "waypost.sqlite3")
_database_options = (
    {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
    if _database["ENGINE"].endswith("sqlite3")
    # Without the last, a query to a machine that is gone would hold beat up for 15 minutes.
    else {"server_side_binding": True, "connect_timeout": 5, "tcp_user_timeout": 60_000}
)
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        **_database,
        "OPTIONS": {**_database_options, **_database.get("OPTIONS", {})},
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}

REDIS_URL = env.redis_url("CELERY_BROKER_URL")
_redis_timeouts = {"socket_connect_timeout": 1, "socket_timeout": 2}
_redis_prefix = f"waypost-{secrets.token_hex(6)}"

BROKER_FILE = DATA_DIR / "broker.sqlite3"
CELERY_BROKER_URL = REDIS_URL or f"embedded://localhost/{quote(str(BROKER_FILE))}"
# Celery prefers the environment variable to CELERY_BROKER_URL, but these two settings override it.
CELERY_BROKER_READ_URL = CELERY_BROKER_WRITE_URL = CELERY_BROKER_URL
CELERY_TASK_IGNORE_RESULT = True
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A request must not wait for a broker that is down: beat sends the job again.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "max_retries": 0,
    "global_keyprefix": f"{_redis_prefix}:",
    **_redis_timeouts,
}
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_REDIRECT_STDOUTS = False
CELERY_TASK_QUEUES = [Queue(lane.queue, routing_key=lane.queue) for lane in LANES]
CELERY_TASK_ROUTES = {task: {"queue": lane.queue} for lane in LANES for task in lane.tasks}
CELERY_BEAT_SCHEDULER = "waypost.beat:Scheduler"
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds * 2}}
    for task, seconds in {
        "checkpoints.tasks.send_stale_jobs": 5,
        "checkpoints.tasks.watch_deadlines": 10,
        "checkpoints.tasks.watch_shortages": 60,
        "checkpoints.tasks.examine_actions": 5,
        "checkpoints.tasks.settle_totals": 10,
        "checkpoints.tasks.index_runs": 4,
        "checkpoints.tasks.forget_old_answers": 3600,
        "checkpoints.tasks.forget_old_selections": 3600,
        "checkpoints.tasks.forget_old_previews": 3600,
        "records.tasks.seal_logs": SEAL_EVERY_SECONDS,
        "records.tasks.verify_logs": 60,
        "records.tasks.remove_old_packs": 60,
        "records.tasks.apply_retention": 3600,
        "records.tasks.finish_erasures": 60,
        "tenants.tasks.send_webhooks": 2,
        "tenants.tasks.prune_deliveries": 3600,
        "tenants.tasks.prune_sessions": 3600,
        "tenants.tasks.forget_old_forms": 300,
        "waypost.tasks.end_stalled_sessions": 10,
    }.items()
}

CACHES = {
    "default": (
        {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": REDIS_URL,
            "KEY_PREFIX": _redis_prefix,
            # Version 1 was pickled.
            "VERSION": 2,
            "OPTIONS": {**_redis_timeouts, "serializer": "waypost.caching.JsonSerializer"},
        }
        if REDIS_URL
        else {
            "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
            "LOCATION": DATA_DIR / "cache",
            # At the default of 300, a flood of wrong names would evict real lockouts.
            "OPTIONS": {"MAX_ENTRIES": 100_000},
        }
    ),
    "counters": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
}

# Mail

_smtp = env.url("WAYPOST_SMTP_URL", ("smtp", "smtp+tls", "smtp+ssl"), "smtp+tls://example.com:587")
SENDS_MAIL = bool(_smtp)
if SENDS_MAIL:
    vars().update(environ.Env.email_url_config(_smtp))
DEFAULT_FROM_EMAIL = env.text("WAYPOST_MAIL_FROM", f"waypost@{_url.hostname}")
EMAIL_TIMEOUT = 10

# Webhooks

WEBHOOK_HOSTS = env.hosts("WAYPOST_WEBHOOK_HOSTS")
WEBHOOK_TIMEOUT_SECONDS = env.number("WAYPOST_WEBHOOK_TIMEOUT_SECONDS", 10)
WEBHOOK_LOG_DAYS = env.number("WAYPOST_WEBHOOK_LOG_DAYS", 30)

# Sign-in

AUTH_USER_MODEL = "tenants.Person"
AUTHENTICATION_BACKENDS = [
    "allauth.account.auth_backends.AuthenticationBackend",
    # Before guardian's, so that it can refuse what guardian alone would allow.
    "checkpoints.visibility.permissions.AccessRulesBackend",
    "guardian.backends.ObjectPermissionBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
]
ANONYMOUS_USER_NAME = None
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
CSRF_FAILURE_VIEW = "tenants.pages.errors.csrf_failure"
LOCKOUT_MINUTES = 15
LOCKOUT_RATE = f"5/{LOCKOUT_MINUTES}m/key"
IDLE_MINUTES = env.number("WAYPOST_IDLE_MINUTES", 15)
ACCOUNT_ADAPTER = "tenants.pages.accounts.sign_in.AccountAdapter"
ACCOUNT_FORMS = {
    "login": "tenants.pages.accounts.sign_in.SignInForm",
    "change_password": "tenants.pages.accounts.sign_in.ChangePasswordForm",
}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = False
# The limits by address are wide, because a whole office may arrive through one proxy.
ACCOUNT_RATE_LIMITS = {"login": "300/m/ip", "login_failed": f"60/m/ip,{LOCKOUT_RATE}"}

OIDC = env.provider("WAYPOST_OIDC")
PASSWORDS = env.switch("WAYPOST_PASSWORDS", True)
if not PASSWORDS and not OIDC:
    raise ImproperlyConfigured("With WAYPOST_PASSWORDS off, set WAYPOST_OIDC_ISSUER.")
ACCOUNT_DEFAULT_HTTP_PROTOCOL = _url.scheme
SOCIALACCOUNT_ADAPTER = "tenants.pages.accounts.single_sign_on.ProviderAdapter"

MFA_ADAPTER = "tenants.services.totp.SecretsAdapter"
MFA_TOTP_ISSUER = "Waypost"
# A code is taken for half a minute on either side, for slow typing and a device's clock.
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODE_DIGITS = 12

# API

REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Waypost",
    "DESCRIPTION": "Checkpoints, actions and reviews for AI agents in regulated work.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "PATH_CONVERTER_OVERRIDES": {"id": {"type": "string", "format": "uuid"}},
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "SERVE_INCLUDE_SCHEMA": False,
    "PREPROCESSING_HOOKS": ["checkpoints.web.api.schema.without_trailing_slashes"],
    "POSTPROCESSING_HOOKS": ["checkpoints.web.api.schema.add_components"],
}
