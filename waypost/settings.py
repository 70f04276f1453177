"""Every setting, fed by the environment. `docs/configuration.md` lists the variables."""

import hmac
from pathlib import Path
from urllib.parse import urlsplit

import environ

from waypost.master_key import load_master_key

env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR.parent if (PACKAGE_DIR.parent / "manage.py").exists() else PACKAGE_DIR

DATA_DIR = Path(env.str("WAYPOST_DATA_DIR", "") or "waypost-data").expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
DEMO = (DATA_DIR / "demo-marker").exists()

MASTER_KEY = load_master_key(
    env.str("WAYPOST_MASTER_KEY", ""), env.str("WAYPOST_MASTER_KEY_FILE", ""), DATA_DIR
)
SECRET_KEY = hmac.new(MASTER_KEY, b"django secret key", "sha256").hexdigest()

DEBUG = False
WAYPOST_URL = (env.str("WAYPOST_URL", "") or "http://127.0.0.1:8000").strip().rstrip("/")
_url = urlsplit(WAYPOST_URL)
ALLOWED_HOSTS = [_url.hostname or "", "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [f"{_url.scheme}://{_url.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _url.scheme == "https"

# Limits

MIB = 1024 * 1024
MAX_STATE_BYTES = env.int("WAYPOST_MAX_STATE_BYTES", 16 * MIB)
MAX_DEPTH = env.int("WAYPOST_MAX_DEPTH", 200)
MAX_DOCUMENT_BYTES = env.int("WAYPOST_MAX_DOCUMENT_BYTES", MIB)
MAX_LABEL_LENGTH = env.int("WAYPOST_MAX_LABEL_LENGTH", 500)
MAX_PROSE_LENGTH = env.int("WAYPOST_MAX_PROSE_LENGTH", 10_000)
MAX_REFERENCE_LENGTH = env.int("WAYPOST_MAX_REFERENCE_LENGTH", 255)
MAX_TAGS = env.int("WAYPOST_MAX_TAGS", 50)
MAX_REQUESTS_PER_MINUTE = env.int("WAYPOST_MAX_REQUESTS_PER_MINUTE", 30_000)
MAX_BULK_RUNS = env.int("WAYPOST_MAX_BULK_RUNS", 10_000)
# The largest request is a state with a plan, tags and references around it.
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_STATE_BYTES + 2 * MAX_DOCUMENT_BYTES

QUIET_AFTER_SECONDS = env.int("WAYPOST_QUIET_AFTER_SECONDS", 15 * 60)
JOB_STALE_AFTER_SECONDS = env.int("WAYPOST_JOB_STALE_AFTER_SECONDS", 15)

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
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "guardian",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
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
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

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

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # Refusals are in Waypost's own log, and Django's lines would repeat the addresses asked for.
    "loggers": {"django.request": {"level": "ERROR"}},
}

# Database, broker and cache

_database = (
    env.db_url("DATABASE_URL")
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "waypost.sqlite3"}
)
_database_options = (
    {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
    if _database["ENGINE"].endswith("sqlite3")
    else {"server_side_binding": True, "connect_timeout": 5}
)
DATABASES = {
    "default": {
        **_database,
        "OPTIONS": {**_database_options, **_database.get("OPTIONS", {})},
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or f"sqla+sqlite:///{DATA_DIR}/broker.sqlite3"
CELERY_TASK_IGNORE_RESULT = True
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A request must not wait for a broker that is down: beat sends the job again.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds * 2}}
    for task, seconds in {
        "checkpoints.tasks.send_stale_jobs": 5,
        "checkpoints.tasks.watch_deadlines": 10,
        "checkpoints.tasks.forget_old_answers": 3600,
    }.items()
}

CACHES = {
    "default": (
        {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": CELERY_BROKER_URL}
        if CELERY_BROKER_URL.startswith(("redis://", "rediss://"))
        else {
            "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
            "LOCATION": DATA_DIR / "cache",
            # At the default of 300, a flood of wrong names would evict real lockouts.
            "OPTIONS": {"MAX_ENTRIES": 100_000},
        }
    )
}

# Mail

SENDS_MAIL = bool(env.str("WAYPOST_SMTP_URL", ""))
if SENDS_MAIL:
    vars().update(env.email_url("WAYPOST_SMTP_URL"))
DEFAULT_FROM_EMAIL = env.str("WAYPOST_MAIL_FROM", f"waypost@{_url.hostname}")
EMAIL_TIMEOUT = 10

# Sign-in

AUTH_USER_MODEL = "tenants.Person"
AUTHENTICATION_BACKENDS = [
    "allauth.account.auth_backends.AuthenticationBackend",
    "guardian.backends.ObjectPermissionBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
]
ANONYMOUS_USER_NAME = None
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"

# API

REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "URL_FORMAT_OVERRIDE": None,
}
